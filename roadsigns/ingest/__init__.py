"""From a user's files to arrays and a manifest. Only this package knows file layouts."""
