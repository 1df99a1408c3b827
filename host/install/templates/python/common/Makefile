COMPONENTIZE = .venv/bin/componentize-py --quiet --wit-path mortise/wit --world MY-WORLD

my-plugin.wasm: $(wildcard *.py) manifest.json .venv/bin/componentize-py
	$(COMPONENTIZE) componentize plugin --output unpacked.wasm
	mortise plugin pack unpacked.wasm --output $@
	rm unpacked.wasm

.PHONY: test
test: bindings
	PYTHONPATH=bindings .venv/bin/python -m unittest

# The types of the contract, for tests and editors.
bindings: | .venv/bin/componentize-py
	$(COMPONENTIZE) bindings $@

.venv/bin/componentize-py:
	python3 -m venv .venv
	.venv/bin/pip install --quiet componentize-py==0.25.1
