"""What a design could find, by simulation on pilot answers."""
