"""Selection, diagnosis and forecast for a user's data: arrays in, tidy tables out."""
