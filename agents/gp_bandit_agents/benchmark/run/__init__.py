"""Playing blocks of episodes, here or in workers."""
