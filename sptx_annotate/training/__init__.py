"""Everything that makes or measures a model. Only this package imports torch."""
