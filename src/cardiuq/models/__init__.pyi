from .closed_loop import circulation as circulation
from .position import heart_position as heart_position
from .tissues import conductivity as conductivity
