"""One module a command: each composes the layers below into a result."""
