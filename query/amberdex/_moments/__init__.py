"""What is added at each moment of a conversation. These know no agent, and most events import next to nothing."""
