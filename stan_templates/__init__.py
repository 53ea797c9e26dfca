"""Jinja2 templates and plain Stan functions, from which programs are laid out."""
