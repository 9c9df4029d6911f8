"""The parts that every page has: the sidebar, links, sharing, autosave and access control."""
