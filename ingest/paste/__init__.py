"""Reads terminal text as people paste it, and rebuilds the objects that the API server would have sent.

`scan` recognises each stretch of text, and the readers beside it add what it shows to a `model.PasteContents`.
`assemble` makes signals of that. Nothing here diagnoses, and nothing claims more than the text shows.
"""
