"""What every group of rows uses: peers, measurement and the table."""
