"""Jinja2 templates. They lay out finished values and do no arithmetic."""
