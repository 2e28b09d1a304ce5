"""From a data source to arrays and a manifest. Only this package knows file layouts."""
