"""The default's search on ordinary tables: a mixture, a neighbour graph, and a judge."""
