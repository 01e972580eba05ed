"""The one file format of a model, which Python and the service both write and open."""
