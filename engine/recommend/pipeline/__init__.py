"""The stages between a request and its recommendations: filters, seeds and the selector."""
