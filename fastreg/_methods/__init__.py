"""Each way of fitting a path, behind the one interface that selection and assembly use."""
