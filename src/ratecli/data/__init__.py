"""Users' data sets. All but `splits` import pandas, so they are loaded only when there is one."""
