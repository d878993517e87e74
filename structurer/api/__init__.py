"""What users do, as functions. `structurer` exports them."""
