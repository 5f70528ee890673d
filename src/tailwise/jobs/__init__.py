"""What the commands and the top-level functions do: each job joins the data, the search and the stores."""
