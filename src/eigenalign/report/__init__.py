"""Tables in; figures and pages out. Nothing here fits a model."""
