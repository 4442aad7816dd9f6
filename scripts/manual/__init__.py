"""What turns the Markdown into a site."""
