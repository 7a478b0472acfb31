"""Everything in real numbers: the model, its evaluator, file formats, tables and tuning."""
