"""Whether one program refines another: inputs, verdicts, the pass to blame, and reduction."""
