#pragma xTool reverse
