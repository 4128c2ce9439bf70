"""The card room in the browser. Its server needs the `room` extra, and `cardhall serve` runs it."""
