"""Common names of people, without those that are also everyday words, such as Bill or Brown."""

_GIVEN = """
aaron abdul adam adrian ahmed aisha alan albert alberto alejandro alessandro alex alexander
alexandra ali alice alicia alison amanda amelia amir amit amy ana anders andrea andreas andrew
andrzej angela anil anita ann anna anne anthony antonio arjun ashley barbara ben benjamin beth betty
bob brenda brian bruce bruno camille carl carla carlos carmen carol caroline catherine charles
chiara chloe chris christina christine christopher claire claudia craig cynthia dan daniel daniela
dave david deborah deepak dennis diana diane diego dmitri donald donna dorothy douglas edward elena
elizabeth ellen emily emma eric erik erin ethan eva fatima felix fernando fiona francesca francesco
francisco françois gabriel gary george giovanni giulia giuseppe greg gregory hannah hans harry
hassan heather helen henry hiroshi hugo ian ibrahim igor ingrid irina isabel isabella isabelle ivan
jacob jacques james jane janet jason javier jean jeff jeffrey jennifer jens jeremy jessica jim joan
joanna joe johan john jonas jonathan jorge jose josé joseph joshua joão juan judith julia julie
justin jürgen karen karl katarzyna kate katherine kathleen katie keith kelly kenji kenneth kevin
kimberly klaus kyle larry lars laura lauren lea leon liam linda lisa luca lucas lucy luis luke lukas
manuel marco margaret maria marie mario marta martha martin mary maría matteo matthew maya megan
mehmet melissa mia michael michel michelle miguel mike mohamed mohammed monica muhammad nancy
natalia natalie nathan neha nicholas nicolas nicole nina noah olga oliver olivia omar pablo pamela
patricia patrick paul paula pedro peter petra philip philippe pierre piotr pooja priya rachel rafael
rahul raj rajesh ravi raymond rebecca ricardo richard robert roberto roger ronald ruth ryan sabine
sam samantha samuel sandra sanjay sara sarah scott sean sebastian sergei sharon simon sofia sophia
sophie stefan stephanie stephen steve steven susan sven tatiana teresa thomas tim timothy tom tomasz
tony tyler ursula vanessa victor vincent walter wei william wolfgang yuki yusuf zoe
"""
_FAMILY = """
adams ahmed allen almeida alvarez anderson andersson bailey bauer becker bennett bernard bianchi
campbell chen clarke collins costa davies davis diaz dubois durand edwards esposito evans fernandez
ferreira fischer flores garcia garcía gomez gonzalez gonzález gupta gutierrez hansen harris
hernandez hoffmann huang hughes ivanov jansen janssen jensen johansson johnson jones kaur kelly khan
kim koch kowalski kumar larsen laurent lee lefebvre leroy lewis liu lopez lópez martinez martínez
meyer miller mitchell moore morales moreau morris muller murphy müller nelson nguyen nielsen nowak
o'brien o'connor oliveira ortiz patel pereira perez peterson phillips pérez ramirez reyes ricci
richter rivera roberts robinson rodrigues rodriguez rodríguez rogers romero rossi ruiz russo
sanchez sato schmidt schneider schulz schäfer sharma silva singh smith souza stewart sullivan
sánchez takahashi tanaka taylor thompson torres tran visser wagner walsh wang watson weber williams
wilson wong wright wu yang yilmaz zhang zhao
"""
GIVEN_NAMES, FAMILY_NAMES = frozenset(_GIVEN.split()), frozenset(_FAMILY.split())
