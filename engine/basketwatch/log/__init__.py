"""What goes on the blocks topic, and its bytes."""
