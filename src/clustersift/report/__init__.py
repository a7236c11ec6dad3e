"""An explanation drawn as terminal text, charts or HTML."""
