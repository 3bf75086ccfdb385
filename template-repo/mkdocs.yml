site_name: Memories
