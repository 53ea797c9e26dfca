"""From draws to answers. Each public function takes a fit, fresh or read from a file."""
