"""Reading tables, knowing their columns, preparing them and writing them."""
