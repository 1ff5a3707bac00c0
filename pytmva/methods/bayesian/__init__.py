"""The samplers that draw networks from their posterior."""
