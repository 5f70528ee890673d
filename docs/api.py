"""Build the API reference from the docstrings, into build/api or the folder that is given."""

import sys
import warnings
from pathlib import Path

import pdoc
import pdoc.render

import tailwise

# pdoc reads a module's dictionary, and these names otherwise load on first use.
vars(tailwise).update({name: getattr(tailwise, name) for name in dir(tailwise)})
folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "build" / "api"
warnings.filterwarnings("error", module="pdoc")  # such as a name or an annotation that does not resolve
pdoc.render.configure(docformat="numpy", show_source=False, footer_text=f"tailwise {tailwise.__version__}")
pdoc.pdoc("tailwise", "tailwise.mlflow", "tailwise.example", output_directory=folder)
print(folder / "index.html")
