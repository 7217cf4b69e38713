"""What a copy to share hides and rounds. `exports.shared_copy` adds its words."""
