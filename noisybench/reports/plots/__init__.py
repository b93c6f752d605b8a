"""A metric against the noise rate, the trusted share or a swept option."""
