"""Social media and chats."""
