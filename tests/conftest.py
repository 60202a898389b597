def pytest_addoption(parser):
    text = "write the snapshots of the rule fixtures anew; review their diff afterwards"
    parser.addoption("--renew-snapshots", action="store_true", help=text)
