"""What more than one family needs of a simulator. Nothing here knows a task."""
