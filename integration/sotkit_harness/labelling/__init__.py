"""`sotkit label`: training clips whose masks a model makes."""
