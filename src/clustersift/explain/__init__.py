"""Plain data about a fit: profiles, rules, stability and validated scores."""
