"""The ledger of what sessions cost, the causes of that, and the replay model."""
