from .circulation_setups import circulation_setup as circulation_setup
from .closed_loop import circulation as circulation
from .closed_loop import circulation_traces as circulation_traces
from .closed_loop import haemodynamics as haemodynamics
from .conduction import twelve_lead as twelve_lead
from .position import heart_position as heart_position
from .tissues import conductivity as conductivity
