"""How a reference function becomes an operator: its interface, and the tracing of its graph."""
