from composcope.ui import classroom, page

page.start("Classroom", "Can meanings be added up?")
classroom.draw(classroom.choose_lesson())
