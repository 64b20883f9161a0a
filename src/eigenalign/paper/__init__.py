"""The paper's experiments and claims: arrays in, tidy tables out."""
