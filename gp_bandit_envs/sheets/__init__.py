"""Tables as people save them. Every module here but `text` loads pandas."""
