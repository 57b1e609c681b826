"""Reads terminal text as people paste it, and gives the objects that the API server would have sent.

`scan` finds what each stretch of text is, and the readers beside it turn that into `found.Findings`. `assemble` then
settles namespaces, merges repeats and names owners. Nothing here diagnoses, and nothing claims more than the text.
"""
