"""What surrounds every page: the sidebar, links and sharing."""
