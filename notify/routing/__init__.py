"""Decides who hears of each incident, and when. It sends nothing."""
