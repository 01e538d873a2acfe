"""The front for Python kernels: PYTHON -I -B FRONT probe|build|run|hold|module.

See docs/reference/python.md.
"""

import sys

from reprise_front.compiling import shared_modules
from reprise_front.holding import hold
from reprise_front.main import main

if __name__ == "__main__":
    match sys.argv[1:]:
        case ["hold", request]:
            hold(request)
            main(["run", request])
        case ["module", recipe, module]:
            shared_modules.build(recipe, module)
        case words:
            main(words)
