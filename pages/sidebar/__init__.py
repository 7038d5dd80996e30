"""The sidebar: the controls of the run that the planning pages share."""
