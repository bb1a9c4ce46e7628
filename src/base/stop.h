// The request to stop, which signals raise and long loops poll.
#pragma once

void requestStop();
bool stopRequested();
// Withdraws the request.
void resetStop();
