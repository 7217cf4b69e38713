"""What every package needs: notes, limits, progress, stored records and small phrases."""
